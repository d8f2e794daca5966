//! What commands ask of a pipeline that runs stored records.
