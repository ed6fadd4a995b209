$schema: https://json-schema.org/draft/2020-12/schema
description: A Kinloom project. Relative paths start from the project folder.
type: object
additionalProperties: false
properties:
  defaults:
    description: Settings for every genome that does not give its own.
    type: object
    additionalProperties: false
    properties: &settings
      genetic_code:
        description: NCBI translation table; otherwise from the annotation or the sequence.
        type: integer
      isoforms:
        enum: [longest, all]
      k:
        description: Odd k-mer length; otherwise from the reads.
        type: integer
        minimum: 15
        maximum: 127
      min_count:
        description: K-mers seen less often are errors; otherwise from the reads.
        type: integer
        minimum: 1
      min_contig_length:
        type: integer
        minimum: 1
      insert_size:
        description: Mean fragment length of pairs; otherwise from the reads.
        type: integer
        minimum: 1
        maximum: 20000
      max_depth:
        description: Deeper isolates are downsampled to this; 0 keeps every read.
        type: integer
        minimum: 0
      trim:
        type: boolean
      meta:
        description: The reads are a metagenome.
        type: boolean

  genomes:
    description: Genomes by name.
    type: object
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        <<: *settings
        reads:
          description: One FASTQ file, a pair, or a list of those.
          type: [string, array]
          minItems: 1
          items:
            type: [string, array]
            minItems: 1
            maxItems: 2
            items: {type: string}
        assembly:
          description: Nucleotide FASTA.
          type: string
        annotation:
          description: GenBank, EMBL, or GFF3 or GTF with its sequences or with `assembly`.
          type: string
        proteins:
          description: Protein FASTA.
          type: string
        accession:
          description: Which genome to take, where the file is an NCBI Datasets zip.
          type: string

  samples:
    description: More genomes, as a table with a `name` column.
    type: string

  homology:
    type: object
    additionalProperties: false
    properties:
      engine:
        enum: [builtin, blast, diamond, command]
      evalue:
        type: number
        exclusiveMinimum: 0
        maximum: 10
      sensitivity:
        enum: [default, high]
      command:
        description: For the engine `command`; may use {targets}, {evalue} and {dbsize}.
        type: string
      balance:
        enum: [dynamic, static]
      block_residues:
        description: Query residues per block; otherwise by engine and target size.
        type: integer
        minimum: 1

  subsets:
    description: Named groups of genomes. `all` exists without being named.
    type: object
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        genomes:
          type: array
          minItems: 1
          uniqueItems: true
          items: {type: string}
        column:
          description: Of the sample sheet. Without `value`, each value in it makes a subset.
          type: string
        value:
          description: What the subset's genomes have in `column`, or a list of such.
          type: [string, array]
          minItems: 1
          items: {type: string}
        method:
          enum: [species, strains, rbh, components]
        identity:
          description: Hits under this percentage are not used; 70 for `strains`, otherwise 0.
          type: number
          minimum: 0
          maximum: 100
