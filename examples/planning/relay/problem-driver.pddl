(define (problem two-boxes) (:domain relay)
  (:objects books plates - box street lobby landing lounge - place
    (:private driver - porter garage - place))
  (:init (lies books street) (lies plates lounge)
    (stands driver garage) (hands-free driver)
    (corridor driver street garage) (corridor driver garage street)
    (corridor driver garage lobby) (corridor driver lobby garage))
  (:goal (and (lies books lounge) (lies plates street) (stands driver garage))))
