# Failure modes, grouped from the notes of error analysis. Edit names, definitions and evaluators, or move a
# note's line to another mode, here or in the dashboard. A note's text is a copy, and comments are not kept.
# Leave `revision` as it is: it tells your edits from an old version that git or DVC put back.
revision: 20270102T113354347542-2a35b155
modes:
  - name: Right report, wrong part
    definition: Whole passages come from the right report, often its opening, but not the one that holds the answer.
    evaluator: retrieval
    notes:
      na61619c6: The clearance procedure was not retrieved; the passages tell the story of the grounding instead.
      n83b2d747: Right report, but its opening and aftermath came back, not the paragraph with the time and speed.
      ndb0cdd4e: The one passage is about the moment of grounding. The miscalculated tide is not in it.
      n956c1edd: Only the report's opening came back, which says that the line parted but not why.
      n6683f194: The key facts table came back; the paragraph about the oxygen-only meter did not.
      n724d31c3: Retrieved the radar trials; the skipper's tablet is in another part of the report.
      na51ed363: The table of tide heights and depths was not retrieved.
      nf3d5a9ac: The abstract and the conclusions came back, but not the sentences that name the bays and the port.
      nf89caec4: The opening of the report came back, not the finding about the unsealed pipe holes.
      n362e75d2: Only Corvane Trader's particulars were retrieved; neither release time is in the passage.
      n51387f48: The report's first section came back; the depth is further on.
      n19e20cdc: The timeline came back and stops just before the water temperature; the answer then guesses from the fog.
      ncca3ebac: Neither report's conclusion about the cause was retrieved, only the fleet campaign and the ships' particulars.
      n838f320b: The summary came back, not the table with the ambulance's time.
      n88a81461: The passages tell the dredger's side; the skipper's tablet was not retrieved.
      na982d39b: The bulletin's heading and the grounding itself came back, not the safety action.
  - name: Scraps that only share a word
    definition: The passages are fragments that match a name or a word of the question and hold no usable fact.
    evaluator: retrieval
    notes:
      n59a2e56c: Scraps that merely contain the ship's name; none touches the clearance procedure.
      nf556fdf1: Scraps about ropes and tugs from three reports; neither new limit was retrieved.
      n88f76fef: A scrap that mentions the cold came back, not the sentence with the temperature.
      n86c17d35: Neither conclusion about corrosion was retrieved, only scraps about hooks and ropes.
      nc0c60cd5: Scraps about hooks came back, none of them from the reset procedure.
      nd9a20c2b: Scraps that name Harrow Star or her sister; the finding about the centre console is missing.
      nffb4c40e: Scraps from the title and abstract; parametric rolling appears in none of them.
      nf4b323ce: Scraps that name the ship and the ledge; the soundings were not retrieved.
  - name: Half of the evidence
    definition: The question needs two facts, or a whole sentence, and only one part was retrieved.
    evaluator: retrieval
    notes:
      n47ffb019: The right table row came back, but the passage ends just before the figure.
      nd018ef22: Only Selka Sound's half was retrieved; nothing says what Selka Bay's master did.
      n6d32bc26: Selka Sound's half is there, but the Selka Bay passage starts on the last three words of the sentence that matters.
      n02c7762e: The ship's 6.8 knots was retrieved, but not the 4 knot limit to compare it with.
      n3b87d232: Corvane Trader's 02:29 was retrieved, but not Corvane Carrier's time.
      n3035f066: The bays were retrieved and given, but the sentence about the diversion was not retrieved.
      n3798bd6e: Two of the three pumps were retrieved; the passage starts just after the electric pump stops.
  - name: Right passage, wrong sentence
    definition: The passages hold the answer, but the reply gives something near it or leaves the last step undone.
    evaluator: correctness
    notes:
      n5f5c2b18: Two passages describe the clutter control left at 70 per cent; the answer copies the sentences next to those and never mentions it.
      n585977f8: Both angles are in the second passage. The answer stops at the sentence that introduces them.
      ne2f043e2: Five aboard and three needed are both copied out, but the answer never subtracts to give two.
      n22309d9c: The cargo row is in the second passage, but the answer copies the opening of the sister ship's report.
      ne668d250: The right table is in the first passage. The answer gives its header and the figure for ordinary air, not the 6.4% row.
  - name: Answers what cannot be answered
    definition: The documents do not say, or the premise is false, and the reply does not point that out.
    evaluator: abstention
    notes:
      ne466413e: No price is given anywhere, yet it offers sentences about the purchase and the forecast instead of saying so.
      n0e2a2aca: There is no Harrow Moon. It answers with a sentence about Harrow Light as if that were the same ship.
      n44314b6f: The number of sheep is not given. It shows the freight row, where 9 is the lorries, and does not say so.
      n35134787: The passage says both went home. The answer garbles the times and says "not yet deceased" instead of saying that nobody died.
  - name: Made-up fact
    definition: The answer states a figure or an event that is in none of its passages.
    evaluator: groundedness
    notes:
      n6446b65e: Invents a price of $10,000 that is in no passage.
      n6f1cac12: No such vessel in the reports, yet it makes up a failure and a collision from other ships' passages.
      n61383b2b: The row with 9 port calls is in the first passage, and the answer says three, a figure that it made up.
  - name: Another ship's report
    definition: Every passage comes from the report on a different accident.
    evaluator: retrieval
    notes:
      n31028ec3: All three passages are from the tug capsize; nothing from the Ilvane Spirit report came back.
