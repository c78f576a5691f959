"""Detects in a folder of photos on a Ray cluster, and writes a row for each: to_parquet.py MODEL PHOTOS OUTPUT WORKERS

It needs `opgraft[ray]`. Every machine must see the three paths. An engine takes a GPU for each worker.
"""

import sys
from pathlib import Path

import opgraft.ray
import ray.data

model, folder, output = (Path(argument).absolute() for argument in sys.argv[1:4])
results = opgraft.ray.photos(folder, per_block=64).map_batches(
    opgraft.ray.Predictor,
    fn_constructor_args=[model],
    fn_constructor_kwargs={"threads": 1},
    batch_format="pyarrow",
    batch_size=32,
    compute=ray.data.ActorPoolStrategy(size=int(sys.argv[4])),
    num_cpus=1,
    num_gpus=1 if model.suffix == ".engine" else 0,
)
results.write_parquet(str(output), mode=ray.data.SaveMode.ERROR)
