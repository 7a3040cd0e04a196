# Janík 2023: mini, with a vocabulary of 26,000. The rest of its recipe is the default.
preset: mini
data: data-26k
output: runs/mini-26k
epochs: 100
