# Janík 2023: tiny, with a vocabulary of 26,000. The rest of its recipe is the default.
preset: tiny
data: data-26k
output: runs/tiny-26k
epochs: 100
