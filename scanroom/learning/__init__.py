"""Teach a classifier a tissue pattern from a few labelled superpixels.

The method is HistomicsML2.0's (Lee et al. 2020), arranged to be interactive without a GPU.

`recipe`       the choices that make a data set
`tissue`       a slide on the grid, in colours that `reinhard` has normalised
`superpixels`  SLIC on a grid, so that a superpixel is known by its cell
`features`     a vector for each superpixel, from `dense` or `vgg16`
`basis`        PCA to 64 numbers
`prepare`      a slide to its HDF5 file, which `prepared` reads
`classifier`   the 64-32 network
`survey`       its predictions for a slide or a data set
`selection`    which superpixels to ask about
`shapes`       strokes and regions to superpixels, and superpixels to outlines
`painting`     heatmap tiles and gallery pictures
`validation`   accuracy and AUC
`masks`        mask images, regions and areas
`outcomes`     Kaplan-Meier curves and correlation, from a `follow_up` table
"""
