"""Small files in scanner makers' formats, for which no real sample is at hand."""

import base64
import io
import struct
import uuid

import numpy as np
import pydicom
import tifffile
from PIL import Image
from pydicom.encaps import encapsulate

TILE = 256


def jpeg(rgb):
    stream = io.BytesIO()
    Image.fromarray(rgb).save(stream, "JPEG", quality=92, subsampling=0)
    return stream.getvalue()


def tiles_of(rgb):
    return [
        [rgb[y : y + TILE, x : x + TILE] for x in range(0, rgb.shape[1], TILE)]
        for y in range(0, rgb.shape[0], TILE)
    ]


def write_mrxs(path, rgb, corner_tiles=(0, 0), unscanned=()):
    """`rgb` lies `corner_tiles` into a larger canvas, less the (column, row) tiles `unscanned`."""
    folder = path.with_suffix("")
    folder.mkdir()
    path.write_bytes(jpeg(rgb[::8, ::8]))
    grid = tiles_of(rgb)
    across, down = len(grid[0]) + corner_tiles[0] + 1, len(grid) + corner_tiles[1] + 1
    data, records = b"header", []
    for row, tiles in enumerate(grid):
        for column, tile in enumerate(tiles):
            if (column, row) not in unscanned:
                number = (row + corner_tiles[1]) * across + column + corner_tiles[0]
                records.append(struct.pack("<4I", number, len(data), len(jpeg(tile)), 0))
                data += jpeg(tile)
    (folder / "Data0000.dat").write_bytes(data)
    slide_id = "0" * 32
    pointers = struct.pack("<7I", 45, 0, 49, 0, 57, len(records), 0)
    (folder / "Index.dat").write_bytes(f"01.02{slide_id}".encode() + pointers + b"".join(records))
    (folder / "Slidedat.ini").write_text(
        f"""\ufeff[GENERAL]
SLIDE_VERSION=1.9
SLIDE_ID={slide_id}
IMAGENUMBER_X={across}
IMAGENUMBER_Y={down}
OBJECTIVE_MAGNIFICATION=20
CameraImageDivisionsPerSide=1
[HIERARCHICAL]
HIER_COUNT=1
NONHIER_COUNT=1
HIER_0_NAME=Slide zoom level
HIER_0_COUNT=1
HIER_0_VAL_0=ZoomLevel_0
HIER_0_VAL_0_SECTION=LEVEL_0
NONHIER_0_NAME=Other
NONHIER_0_COUNT=1
NONHIER_0_VAL_0=Nothing
INDEXFILE=Index.dat
[DATAFILE]
FILE_COUNT=1
FILE_0=Data0000.dat
[LEVEL_0]
IMAGE_CONCAT_FACTOR=0
OVERLAP_X=0
OVERLAP_Y=0
MICROMETER_PER_PIXEL_X=0.5
MICROMETER_PER_PIXEL_Y=0.5
IMAGE_FILL_COLOR_BGR=0
DIGITIZER_WIDTH={TILE}
DIGITIZER_HEIGHT={TILE}
IMAGE_FORMAT=JPEG
""",
        encoding="utf-8",
    )
    return path


def write_dicom(path, rgb, mpp=0.5, series="1.2.3", kind="VOLUME", icc_profile=None):
    """One level, or with `kind="LABEL"` the label, of a series."""
    data = pydicom.Dataset()
    data.SOPClassUID = pydicom.uid.VLWholeSlideMicroscopyImageStorage
    data.SOPInstanceUID = pydicom.uid.generate_uid(entropy_srcs=[path.name, series])
    data.SeriesInstanceUID = series
    data.ImageType = ["ORIGINAL", "PRIMARY", kind, "NONE"]
    data.DimensionOrganizationType = "TILED_FULL"
    data.TotalPixelMatrixRows, data.TotalPixelMatrixColumns = rgb.shape[:2]
    data.Rows = data.Columns = TILE
    data.SamplesPerPixel, data.PlanarConfiguration, data.PixelRepresentation = 3, 0, 0
    data.BitsAllocated, data.BitsStored, data.HighBit = 8, 8, 7
    data.PhotometricInterpretation = "YBR_FULL_422"
    measures, group = pydicom.Dataset(), pydicom.Dataset()
    measures.PixelSpacing = [mpp / 1000] * 2
    group.PixelMeasuresSequence = [measures]
    data.SharedFunctionalGroupsSequence = [group]
    if icc_profile:
        data.OpticalPathSequence = [pydicom.Dataset()]
        data.OpticalPathSequence[0].ICCProfile = icc_profile
    frames = [jpeg(tile) for row in tiles_of(rgb) for tile in row]
    data.NumberOfFrames, data.PixelData = len(frames), encapsulate(frames)
    data.file_meta = pydicom.dataset.FileMetaDataset()
    data.file_meta.TransferSyntaxUID = pydicom.uid.JPEGBaseline8Bit
    data.save_as(path, enforce_file_format=True)
    return path


def _write_tiled(path, rgb, **options):
    tifffile.imwrite(path, rgb, tile=(TILE, TILE), compression="jpeg", metadata=None, **options)
    return path


def write_philips(path, rgb):
    def attribute(name, content):
        return f'<Attribute Name="{name}">{content}</Attribute>'

    def array(name, kind, content):
        objects = f'<Array><DataObject ObjectType="{kind}">{content}</DataObject></Array>'
        return attribute(name, objects)

    spacing = attribute("DICOM_PIXEL_SPACING", '"0.0005" "0.0005"')
    levels = array("PIIM_PIXEL_DATA_REPRESENTATION_SEQUENCE", "PixelDataRepresentation", spacing)
    image = attribute("PIM_DP_IMAGE_TYPE", "WSI") + spacing + levels
    images = array("PIM_DP_SCANNED_IMAGES", "DPScannedImage", image)
    xml = f'<?xml version="1.0"?><DataObject ObjectType="DPUfsImport">{images}</DataObject>'
    return _write_tiled(path, rgb, description=xml, software="Philips DP v1.0")


def write_leica(path, rgb):
    height, width = rgb.shape[:2]
    xml = f"""<?xml version="1.0"?>
<scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">
<collection name="c" sizeX="{width * 1000}" sizeY="{height * 1000}">
<barcode>{base64.b64encode(b"1").decode()}</barcode>
<image name="i"><creationDate>2020-01-01T00:00:00Z</creationDate><device model="m" version="1"/>
<pixels sizeX="{width}" sizeY="{height}">
<dimension sizeX="{width}" sizeY="{height}" r="0" ifd="0"/></pixels>
<view sizeX="{width * 500}" sizeY="{height * 500}" offsetX="128000" offsetY="64000"/>
<scanSettings><objectiveSettings><objective>20</objective></objectiveSettings>
<illuminationSettings><numericalAperture>0.4</numericalAperture>
<illuminationSource>brightfield</illuminationSource></illuminationSettings></scanSettings>
</image></collection></scn>"""
    return _write_tiled(path, rgb, description=xml, resolution=(2e4, 2e4), resolutionunit=3)


def write_ventana(path, rgb):
    """One area whose tiles meet without overlap."""
    rows, columns = rgb.shape[0] // TILE, rgb.shape[1] // TILE
    joints = [("RIGHT", 1, 2), ("UP", 1, 2 * columns)]
    xmp = (
        '<EncodeInfo><SlideStitchInfo><ImageInfo AOIScanned="1" AOIIndex="0" Pos-X="0" Pos-Y="0" '
        f'Width="{TILE}" Height="{TILE}" NumRows="{rows}" NumCols="{columns}">'
        + "".join(
            f'<TileJointInfo FlagJoined="1" Confidence="100" Direction="{direction}" Tile1="{a}" '
            f'Tile2="{b}" OverlapX="0" OverlapY="0"/>'
            for direction, a, b in joints
        )
        + '</ImageInfo></SlideStitchInfo><AoiOrigin><AOI0 OriginX="0" OriginY="0"/></AoiOrigin>'
        "</EncodeInfo>"
    ).encode()
    scan = b'<iScan Magnification="20" ScanRes="0.5"/>'
    _write_tiled(
        path, rgb[:TILE, :TILE], description="Thumbnail", extratags=[(700, 1, len(scan), scan)]
    )
    return _write_tiled(
        path,
        rgb,
        description="level=0 mag=20 quality=90",
        extratags=[(700, 1, len(xmp), xmp)],
        append=True,
    )


def write_czi(path, rgb):
    """One uncompressed sub-block."""
    height, width = rgb.shape[:2]

    def segment(name, body):
        padded = body.ljust(-(-len(body) // 32) * 32, b"\0")
        return struct.pack("<16sQQ", name, len(padded), len(body)) + padded

    extents = [(b"X", width), (b"Y", height), (b"C", 1), (b"S", 1), (b"M", 1)]
    entry = struct.pack("<2siqiiB5xi", b"DV", 3, 544, 0, 0, 0, len(extents)) + b"".join(
        struct.pack("<4siifi", axis, 0, size, 0, size) for axis, size in extents
    )
    pixels = np.ascontiguousarray(rgb[..., ::-1]).tobytes()
    head = (struct.pack("<iiq", 0, 0, len(pixels)) + entry).ljust(256, b"\0")
    block = segment(b"ZISRAWSUBBLOCK", head + pixels)
    directory = segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", 1) + entry)
    scales = "".join(f'<Distance Id="{axis}"><Value>5e-7</Value></Distance>' for axis in "XY")
    xml = (
        f"<ImageDocument><Metadata><Information><Image><SizeX>{width}</SizeX><SizeY>{height}"
        "</SizeY><SizeS>1</SizeS></Image></Information>"
        f"<Scaling><Items>{scales}</Items></Scaling></Metadata></ImageDocument>"
    ).encode()
    metadata = segment(b"ZISRAWMETADATA", struct.pack("<ii248x", len(xml), 0) + xml)
    attachments = segment(b"ZISRAWATTDIR", bytes(256))
    guid, after = uuid.UUID(int=1).bytes, 544 + len(block)
    places = after, after + len(directory), 0, after + len(directory) + len(metadata)
    header = struct.pack("<ii8x16s16siqqiq", 1, 0, guid, guid, 0, *places).ljust(512, b"\0")
    path.write_bytes(segment(b"ZISRAWFILE", header) + block + directory + metadata + attachments)
    return path
