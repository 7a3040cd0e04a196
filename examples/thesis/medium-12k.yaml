# Janík 2023: medium, with a vocabulary of 12,000. The rest of its recipe is the default.
preset: medium
data: data-12k
output: runs/medium-12k
epochs: 100
