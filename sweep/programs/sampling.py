"""A whole sampling loop of diffusers is compiled. The name is that of the scheduler."""

import diffusers
import torch
import witness
from common import BACKEND, NAME

unet = diffusers.UNet2DModel(
    sample_size=8,
    layers_per_block=1,
    block_out_channels=(8, 16),
    norm_num_groups=4,
    down_block_types=("DownBlock2D", "DownBlock2D"),
    up_block_types=("UpBlock2D", "UpBlock2D"),
).eval()
scheduler = getattr(diffusers, NAME)()


@torch.compile(backend=BACKEND)
def denoise(sample, timestep):
    noise = unet(scheduler.scale_model_input(sample, timestep), timestep).sample
    return scheduler.step(noise, timestep, sample).prev_sample


scheduler.set_timesteps(10)
sample = torch.randn(2, 3, 8, 8)
with torch.no_grad():
    for timestep in scheduler.timesteps:
        sample = denoise(sample, timestep)
witness.note(sample.abs().mean())
