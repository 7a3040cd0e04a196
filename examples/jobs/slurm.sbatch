#!/bin/bash
#SBATCH --job-name=kronika
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=4
#SBATCH --mem=64G
#SBATCH --time=24:00:00
# A plain job to edit, on two nodes of four GPUs. To queue three that follow each other:
#   id=$(sbatch --parsable slurm.sbatch)
#   for _ in 1 2; do id=$(sbatch --parsable --dependency=afterok:"$id" --kill-on-invalid-dep=yes slurm.sbatch); done

# kronika saves before the limit and exits with 75; that must not break the chain.
srun --mpi=pmi2 build/bin/kronika pretrain examples/thesis/big-52k.yaml --time-limit 24h || [ $? -eq 75 ]
