"""The backend's base class of every model."""

from keras.src.trainers import trainer


class Trainer(trainer.BaseTrainer):
    pass
