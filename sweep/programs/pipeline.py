"""The network of a diffusers pipeline is compiled, as its manual says. The name is that of the pipeline."""

import diffusers
import torch
import witness
from common import BACKEND, NAME

unet = diffusers.UNet2DModel(
    sample_size=8,
    layers_per_block=1,
    block_out_channels=(8, 16),
    norm_num_groups=4,
    down_block_types=("DownBlock2D", "AttnDownBlock2D"),
    up_block_types=("AttnUpBlock2D", "UpBlock2D"),
).eval()
pipeline = getattr(diffusers, NAME)(unet=unet, scheduler=diffusers.DDIMScheduler())
pipeline.set_progress_bar_config(disable=True)
pipeline.unet = torch.compile(pipeline.unet, backend=BACKEND)
witness.note(pipeline(batch_size=2, num_inference_steps=10, output_type="np").images.mean())
