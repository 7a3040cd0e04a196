# Janík 2023: medium, with a vocabulary of 52,000. The rest of its recipe is the default.
preset: medium
data: data-52k
output: runs/medium-52k
epochs: 100
