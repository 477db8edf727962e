"""AEW-GCN, which infers a household trait from half-hourly use. It never feeds a theft score."""
