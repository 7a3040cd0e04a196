# Janík 2023: mini, with a vocabulary of 12,000. The rest of its recipe is the default.
preset: mini
data: data-12k
output: runs/mini-12k
epochs: 100
