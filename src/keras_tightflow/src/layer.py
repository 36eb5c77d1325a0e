"""The backend's base class of every layer."""


class BackendLayer:
    pass
