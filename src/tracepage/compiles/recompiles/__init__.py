"""Why did it recompile?"""
