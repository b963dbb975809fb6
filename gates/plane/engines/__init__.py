"""The engines that run an author's SQL. A package here with a `plugin.PLUGIN` adds one."""
