# @package _global_
# The report's robot arm. Add protocol=toolbox pretrain=stacked to see its network learn only the mean image.
#   layerwise train +experiment=robot_arm
defaults:
  - override /data: robot_arm

experiment: robot_arm
network: {hidden: [1000, 500], bottleneck: 30}
