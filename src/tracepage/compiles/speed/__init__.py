"""It compiles, so why is it no faster?"""
