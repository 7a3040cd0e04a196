# Janík 2023: tiny, with a vocabulary of 12,000. The rest of its recipe is the default.
preset: tiny
data: data-12k
output: runs/tiny-12k
epochs: 100
