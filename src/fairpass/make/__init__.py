"""Makes tasks: from bugs put into a project, from its history, and by adding to the tests of others."""
