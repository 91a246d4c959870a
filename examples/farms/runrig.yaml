# With a registry, the jobs run in the Containerfile's image. With none, they use the server's `python`.
x-image: &image
  build: {optional: true}

jobs:
  train:
    <<: *image
    on:
      push: {branches: [main], paths: [train.py, network.py, imagery.py, fields.geojson]}
    type: l40s # One of `runrig types`.
    slice: 25
    run: python train.py "$RUNRIG_OUTPUT" --steps "${STEPS:-100}"
    publish: land-cover

  map:
    <<: *image
    on:
      object: {prefix: incoming/, suffix: .tif}
    models: [land-cover@production]
    run: |
      name=${RUNRIG_OBJECT_KEY#incoming/}
      python map.py "$RUNRIG_MODEL_LAND_COVER" "$RUNRIG_OBJECT" "s3://$RUNRIG_BUCKET/maps/$name"

  ndvi:
    <<: *image
    on:
      cron: "0 6 * * 1" # Mondays at 06:00 UTC.
    run: python ndvi.py "s3://$RUNRIG_BUCKET/ndvi" --until "${RUNRIG_TIME:-$(date -uI)}"
