"""What each dialect allows, as data that the tests run on the real engines."""
