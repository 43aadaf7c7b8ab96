# A folder of images, with a subfolder for each class. Pixels are in [0, 1]. See docs/data-sets.md.
name: images
path: null       # required: the folder; images that lie directly in it have no labels
test_path: null  # a folder of test images; without it, images are held out
size: null       # pixels a side, or [height,width], to resize every image to; null needs images of one size
