"""Error rates and risks in the two-groups model, without simulation. Arrays in, arrays out."""
