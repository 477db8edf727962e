"""Appliance watts from the mains: a light conditional GAN, trained centrally or federated."""
