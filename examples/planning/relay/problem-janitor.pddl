(define (problem two-boxes) (:domain relay)
  (:objects books plates - box street lobby landing lounge - place
    (:private janitor - porter stairwell - place))
  (:init (lies books street) (lies plates lounge)
    (stands janitor stairwell) (hands-free janitor)
    (corridor janitor lobby stairwell) (corridor janitor stairwell lobby)
    (corridor janitor stairwell landing) (corridor janitor landing stairwell))
  (:goal (and (lies books lounge) (lies plates street))))
