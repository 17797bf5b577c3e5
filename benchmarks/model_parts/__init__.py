"""The parts of `./dev bench models`, and the engines that they time."""
