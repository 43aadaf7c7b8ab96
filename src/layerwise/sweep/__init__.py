"""Many runs: their folders, the workers that train them, and what the terminal shows meanwhile. Free of torch."""
