"""The messages in which TFRecord files hold examples."""

from tightflow._src.native import protos

BytesList = protos.BytesList
Example = protos.Example
Feature = protos.Feature
FeatureList = protos.FeatureList
FeatureLists = protos.FeatureLists
Features = protos.Features
FloatList = protos.FloatList
Int64List = protos.Int64List
SequenceExample = protos.SequenceExample
