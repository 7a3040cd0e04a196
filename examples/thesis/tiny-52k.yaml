# Janík 2023: tiny, with a vocabulary of 52,000. The rest of its recipe is the default.
preset: tiny
data: data-52k
output: runs/tiny-52k
epochs: 100
