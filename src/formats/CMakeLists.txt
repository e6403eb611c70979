convoy_folder(formats USES core graph)
