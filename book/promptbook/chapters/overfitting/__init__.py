"""Chapter 8, “Does it overfit?”"""
