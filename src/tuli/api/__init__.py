"""One module or subpackage for each verb. The commands are thin layers over these functions."""
