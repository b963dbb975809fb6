"""The engines that run an author's SQL, each behind `interface.Engine`."""
