# Janík 2023: mini, with a vocabulary of 52,000. The rest of its recipe is the default.
preset: mini
data: data-52k
output: runs/mini-52k
epochs: 100
