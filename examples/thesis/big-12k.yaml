# Janík 2023: big, with a vocabulary of 12,000. The rest of its recipe is the default.
preset: big
data: data-12k
output: runs/big-12k
epochs: 100
