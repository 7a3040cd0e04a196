# Janík 2023: medium, with a vocabulary of 26,000. The rest of its recipe is the default.
preset: medium
data: data-26k
output: runs/medium-26k
epochs: 100
