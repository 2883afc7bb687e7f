"""What a production node has and the lab's build lacks. It is put onto hosts that already run."""
