# Janík 2023: small, with a vocabulary of 26,000. The rest of its recipe is the default.
preset: small
data: data-26k
output: runs/small-26k
epochs: 100
