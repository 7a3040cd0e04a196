# Janík 2023: small, with a vocabulary of 52,000. The rest of its recipe is the default.
preset: small
data: data-52k
output: runs/small-52k
epochs: 100
