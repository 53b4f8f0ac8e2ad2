"""Ways to apply (K + λI)⁻¹."""
