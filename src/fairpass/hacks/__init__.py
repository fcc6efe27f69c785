"""Rules that read a submission for signs of gaming its tests. They run nothing, and change no verdict."""
