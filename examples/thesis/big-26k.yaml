# Janík 2023: big, with a vocabulary of 26,000. The rest of its recipe is the default.
preset: big
data: data-26k
output: runs/big-26k
epochs: 100
