# Janík 2023: big, with a vocabulary of 52,000. The rest of its recipe is the default.
preset: big
data: data-52k
output: runs/big-52k
epochs: 100
