(define (problem two-boxes) (:domain relay)
  (:objects books plates - box street lobby landing lounge - place
    (:private tenant - porter pantry - place))
  (:init (lies books street) (lies plates lounge)
    (stands tenant pantry) (hands-free tenant)
    (corridor tenant landing pantry) (corridor tenant pantry landing)
    (corridor tenant pantry lounge) (corridor tenant lounge pantry))
  (:goal (and (lies books lounge) (lies plates street))))
