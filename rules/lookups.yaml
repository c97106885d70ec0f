# A name may stand for an id: "show Priya Raman's orders".
lookups:
  - {parameter: userId, from: user.list, match: name, value: id}
