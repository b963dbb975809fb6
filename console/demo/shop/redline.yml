version: 1
dialect: portable
