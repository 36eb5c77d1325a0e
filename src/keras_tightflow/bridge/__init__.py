"""Every patch to Keras, for the places where its protocol for backends stops short."""
