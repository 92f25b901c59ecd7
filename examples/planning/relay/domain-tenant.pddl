; Porters pass boxes along. Each knows its own corridors, which the others never learn of.
(define (domain relay)
  (:requirements :typing :factored-privacy)
  (:types porter box place)
  (:predicates (lies ?b - box ?p - place)
    (:private
      (stands ?a - porter ?p - place) (corridor ?a - porter ?from ?to - place)
      (carrying ?a - porter ?b - box) (hands-free ?a - porter)))

  (:action trudge
    :parameters (?a - porter ?from ?to - place)
    :precondition (and (stands ?a ?from) (corridor ?a ?from ?to))
    :effect (and (not (stands ?a ?from)) (stands ?a ?to)))

  (:action hoist
    :parameters (?a - porter ?b - box ?p - place)
    :precondition (and (stands ?a ?p) (lies ?b ?p) (hands-free ?a))
    :effect (and (not (lies ?b ?p)) (not (hands-free ?a)) (carrying ?a ?b)))

  (:action set-down
    :parameters (?a - porter ?b - box ?p - place)
    :precondition (and (stands ?a ?p) (carrying ?a ?b))
    :effect (and (lies ?b ?p) (hands-free ?a) (not (carrying ?a ?b)))))
