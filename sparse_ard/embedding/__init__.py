"""Maps of labelled data: ClassNeRV, and scores for any map."""
