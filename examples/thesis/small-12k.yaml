# Janík 2023: small, with a vocabulary of 12,000. The rest of its recipe is the default.
preset: small
data: data-12k
output: runs/small-12k
epochs: 100
